# PICO_SDK_PATH=... cmake -B build -DPICO_BOARD=pico && cmake --build build
cmake_minimum_required(VERSION 3.16...3.31)
include($ENV{PICO_SDK_PATH}/external/pico_sdk_import.cmake)
project(i2s_microphone C CXX ASM)
pico_sdk_init()

add_subdirectory(../../.. library)

add_executable(i2s_microphone main.c ../listener/listener.c)
target_include_directories(i2s_microphone PRIVATE ../listener)
target_link_libraries(i2s_microphone PRIVATE @prefix@ pico_stdlib hardware_dma hardware_pio)
pico_generate_pio_header(i2s_microphone ${CMAKE_CURRENT_LIST_DIR}/i2s.pio)
pico_add_extra_outputs(i2s_microphone)
