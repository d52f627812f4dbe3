find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
muster_add_subfolders(folders)
