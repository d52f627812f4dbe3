#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/simulation/jobs/cluster.h"

namespace muster::test::jobs {

// What a run needs in order to start.
struct Demand {
  bool operator==(const Demand&) const = default;

  int minimum = 0;
  // The pods that the controller creates before any has a node.
  int first_stage = 0;
  // Each must fit, with the earlier ones gone.
  std::vector<Stage> stages;
};

// By the name of the run.
using RunDemands = std::map<std::string, Demand>;

// The controllers of one job. They act in passes, each a little after a change, and create one pod a pass.
class Model {
 public:
  Model(Cluster& cluster, const JobPlan& plan) : cluster_(cluster), plan_(plan) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  void Start(std::function<void()> after_pass);
  void Stop() { stopped_ = true; }
  void Wake();
  void WakeAfter(Duration delay);
  void Suffer(const LifeEvent& event);

  // Whether a job has ended, or a service has all its replicas at their newest revision.
  virtual bool Done() const = 0;
  // Has an entry for the run of each pod that the last pass created.
  virtual RunDemands Demands() const = 0;
  virtual bool IsOldInRollout(const PodRecord& /*pod*/) const { return false; }
  // The last pod whose end made its Job, or its index, fail for good.
  virtual const PodRecord* fatal_loss() const { return nullptr; }

  Cluster& cluster() const { return cluster_; }
  const JobPlan& plan() const { return plan_; }
  // Returns a pod of this job that is yet to be created.
  PodRecord NewPod(const Template& from, const std::string& name, const Meta* owner, int index = 0) const;
  void Publish(const Meta& meta, const std::string& spec, const std::string& status = "") const {
    cluster_.Publish(&plan_, meta, spec, status);
  }

 protected:
  virtual void Reconcile() = 0;
  // Takes the events that change the job's spec.
  virtual void Change(const LifeEvent& /*event*/) {}

  // These three speak the job's dialect. The group object has the job's name, unless `group` gives another.
  Meta OwnerMeta(const std::string& api_version, const std::string& kind, const std::string& name) const;
  Template TemplateOf(const RolePlan& role, const std::string& group = "") const;
  // `more` has further JSON members of the spec. Does nothing for a dialect without a group object.
  Meta PublishGroup(const std::string& name, int size, const Meta* owner = nullptr,
                    const std::string& more = "") const;

  // The member `minResources`, for one pod of each role times the role's pods.
  std::string MinResources() const;
  // The demand of a job with one role, that wants this many pods.
  Demand UniformDemand(int wanted, bool one_by_one = false) const;
  // The demand of a job whose roles are all alive in the end.
  Demand WholeDemand(const std::string& rack_of = "") const;

 private:
  void Pass();

  Cluster& cluster_;
  const JobPlan& plan_;
  std::function<void()> after_pass_;
  bool awake_ = false;
  bool stopped_ = false;
};

std::unique_ptr<Model> MakeModel(Cluster& cluster, const JobPlan& plan);

std::unique_ptr<Model> MakeCronJob(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeDeployment(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeJob(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeJobSet(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeLeaderWorkerSet(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeMpiJob(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakePodGroup(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeSparkApplication(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeStatefulSet(Cluster& cluster, const JobPlan& plan);
std::unique_ptr<Model> MakeVolcanoJob(Cluster& cluster, const JobPlan& plan);

// A suspension lasts longer than any watch is late.
inline constexpr Duration kSuspension = std::chrono::seconds(4);

// The conditions of an object's status.
class Conditions {
 public:
  void Set(const Cluster& cluster, const std::string& type, bool status, const std::string& reason);
  bool Has(const std::string& type) const { return by_type_.contains(type); }
  std::string Json() const;

 private:
  std::map<std::string, Strings> by_type_;
};

}  // namespace muster::test::jobs
