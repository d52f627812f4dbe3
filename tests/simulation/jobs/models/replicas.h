#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "tests/simulation/jobs/models/model.h"

namespace muster::test::jobs {

// The pods of one role of an operator's job. A lost pod is replaced once it is gone.
class Replicas {
 public:
  Replicas(Model& model, const RolePlan& role) : model_(model), count_(role.pods) {}

  void CreateOne(const std::function<PodRecord(int index)>& make) {
    const auto lost = std::ranges::find_if(pods_, &PodRecord::gone);
    const int index = static_cast<int>(lost - pods_.begin());
    if (index == count_) return;
    if (lost == pods_.end()) pods_.push_back(nullptr);
    pods_[index] = &model_.cluster().Create(make(index));
  }
  void Work() {
    for (PodRecord* pod : pods_) model_.cluster().Work(*pod, model_.plan().work);
  }
  void Delete() {
    for (PodRecord* pod : pods_) model_.cluster().Delete(*pod);
  }

  bool ready() const {
    return std::ranges::count_if(
               pods_, [](const PodRecord* pod) { return pod->is_ready() || pod->succeeded; }) == count_;
  }
  bool succeeded() const { return std::ranges::count(pods_, true, &PodRecord::succeeded) == count_; }
  const std::vector<PodRecord*>& pods() const { return pods_; }

 private:
  Model& model_;
  int count_;
  std::vector<PodRecord*> pods_;
};

}  // namespace muster::test::jobs
