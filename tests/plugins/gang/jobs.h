#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "proto/kinds/kinds.h"
#include "tests/support/catch.h"
#include "tests/support/world.h"

// The pods and objects that controllers and operators make.
namespace muster::test {

// The profile with these args of GangScheduling.
std::string GangArgsOf(const std::string& args);

// Nodes n-0, n-1 and so on, each with 64 cores and 8 GPUs.
void PutHosts(World& world, int count);
// It takes a whole such node's GPUs.
Builder Gpus(const std::string& name);
Builder Cpus(const std::string& name, const std::string& cores = "1");
Builder Owned(Builder pod, const std::string& kind, const std::string& owner);

// A pod template with a limit of 8 GPUs and no requests, or with one core. `metadata` is JSON.
std::string GpuTemplate(const std::string& metadata = "{}");
std::string CpuTemplate(const std::string& metadata = "{}");

void PutStatefulSet(World& world, const std::string& policy, int replicas = 3);
// Pod s-INDEX of that StatefulSet, in no gang yet.
Builder StatefulPod(int index);
Builder InKueueGroup(Builder pod, int total);

void PutLeaderWorkerSet(World& world, const std::string& startup_policy);
// Pod l-GROUP-INDEX of a group of three, whose leader needs no GPU.
Builder LeaderWorkerPod(int index, int group = 0);

// The metadata of a template whose pods are of gang j.
std::string GangMetadata(int size);
// An entry of spec.replicatedJobs. `more` has further fields, such as those of After.
std::string ReplicatedJob(const std::string& name, int jobs, int pods, const std::string& pod,
                          const std::string& more = "");
std::string After(const std::string& replicated_job, const std::string& status = "Complete");
void PutJobSet(World& world, const std::vector<std::string>& replicated_jobs);
// Pod ROLE-JOB-INDEX of JobSet j.
Builder InJobSet(Builder pod, const std::string& role, int job, int index);

// An object with the UID that Owned gives its name.
Builder OwnerOf(const ResourceType& type, const std::string& name, const std::string& spec);

// Deletes a member and its node, and puts `replacement`, which then has no room.
void LoseWithNode(World& world, const std::string& pod, const Builder& replacement);
void Succeed(World& world, const std::string& pod);
bool Exists(World& world, const std::string& pod);
// How many of the nodes of PutHosts a pod of another gang could have now.
int FreeHosts(World& world);

}  // namespace muster::test
