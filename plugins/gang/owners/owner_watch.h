#pragma once

#include <string>

#include "framework/cluster/mirror.h"
#include "plugins/gang/owners/owner_index.h"

namespace muster::gang {

// Caches the owners of one kind, which the cluster may not serve or may forbid us to read. `T` is derived
// from OwnerObject. Construct it along with the plugin, because it adds a watch.
template <typename T>
class OwnerWatch final : public OwnerStore {
 public:
  template <typename Wire>
  OwnerWatch(OwnerIndex& index, const ResourceType& type, T (*convert)(const Wire&))
      : OwnerStore(type), mirror_(convert, [&index](const auto& before, const auto& after) {
          index.OnObjectChanged(before.get(), after.get());
        }) {
    index.AddStore(*this);
    index.host().Watch({.type = &type, .optional = true}, [this, &index](const WatchEvent& event) {
      const std::string was_unavailable = mirror_.unavailable();
      mirror_.Apply(event);
      if (mirror_.unavailable() != was_unavailable) WarnIfForbidden();
      if (event.type == WatchEvent::Type::kListEnd || mirror_.unavailable() != was_unavailable)
        index.OnListed();
    });
  }

  // Returns null if the object does not exist or cannot be read. Valid until the next watch event.
  const T* Find(const Symbol& ns, const std::string& name) const {
    return mirror_.Find(ObjectKey(ns.text(), name)).get();
  }
  // Like Find, but for the very object that `ref` names.
  const T* Find(const Symbol& ns, const std::optional<OwnerRef>& ref) const {
    const T* found = ref && IsKindOf(*ref) ? Find(ns, ref->name.text()) : nullptr;
    return found != nullptr && found->uid == ref->uid.text() ? found : nullptr;
  }

  const OwnerObject* FindObject(const Symbol& ns, const std::string& name) const override {
    return Find(ns, name);
  }
  const std::string& unavailable() const override { return mirror_.unavailable(); }

 private:
  Mirror<T> mirror_;
};

}  // namespace muster::gang
