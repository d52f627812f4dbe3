find_package(Catch2 REQUIRED)
muster_add_subfolders(folders)
