#include "cmd/scheduler/app.h"
#include "cmd/scheduler/registry.h"

int main(int argc, char** argv) { return muster::Main(argc, argv, muster::BuiltinPlugins()); }
