# For ESP-IDF, where a component takes the name of its folder.
get_filename_component(library_folder ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
get_filename_component(library ${library_folder} NAME)
idf_component_register(SRCS listener.c INCLUDE_DIRS . PRIV_REQUIRES ${library})
