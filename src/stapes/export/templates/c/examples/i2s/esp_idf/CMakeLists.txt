# idf.py set-target esp32s3 && idf.py flash monitor
cmake_minimum_required(VERSION 3.16)
get_filename_component(library_folder ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
set(EXTRA_COMPONENT_DIRS ${library_folder} ${library_folder}/examples/i2s/listener)
include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(i2s_microphone)
