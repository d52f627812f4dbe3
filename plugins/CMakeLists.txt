muster_add_subfolders(folders)
list(TRANSFORM folders PREPEND muster_plugin_)
add_library(muster_plugins INTERFACE)
target_link_libraries(muster_plugins INTERFACE ${folders})
