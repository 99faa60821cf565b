set(STAPES_SOURCES
@sources@
)

if(ESP_PLATFORM)
    idf_component_register(SRCS ${STAPES_SOURCES} INCLUDE_DIRS src)
    return()
endif()

cmake_minimum_required(VERSION 3.16...3.31)
project(@prefix@ VERSION @version@ LANGUAGES C)

add_library(@prefix@ STATIC ${STAPES_SOURCES})
target_include_directories(@prefix@ PUBLIC src)
target_compile_features(@prefix@ PUBLIC c_std_99)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(wav_file examples/wav_file/main.c)
    add_executable(always_on examples/always_on/main.c examples/always_on/host_board.c)
    target_link_libraries(wav_file PRIVATE @prefix@)
    target_link_libraries(always_on PRIVATE @prefix@)
endif()
