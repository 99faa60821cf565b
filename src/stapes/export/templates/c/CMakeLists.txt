set(STAPES_SOURCES
@sources@
)

if(ESP_PLATFORM)
    idf_component_register(SRCS ${STAPES_SOURCES} INCLUDE_DIRS src)
    if(COMPONENT_LIB)
        target_compile_options(${COMPONENT_LIB} PRIVATE -Os)
    endif()
    return()
endif()

cmake_minimum_required(VERSION 3.16...3.31)
project(@prefix@ VERSION @version@ LANGUAGES C)

add_library(@prefix@ STATIC ${STAPES_SOURCES})
target_include_directories(@prefix@ PUBLIC src)
target_compile_features(@prefix@ PUBLIC c_std_99)

# The published sizes need these flags. They come after the parent project's, so they win.
set(STAPES_OPTIMIZE "-Os;-fno-unroll-loops;-finline;-fomit-frame-pointer"
    CACHE STRING "How to optimise @prefix@")
if(CMAKE_C_COMPILER_ID MATCHES "^(GNU|Clang)$" AND NOT MSVC AND NOT APPLE)
    target_compile_options(@prefix@ PRIVATE ${STAPES_OPTIMIZE} -ffunction-sections -fdata-sections)
    string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_C_COMPILER}" STAPES_TARGET)
    if(STAPES_TARGET MATCHES "riscv32|riscv64-unknown-elf")
        target_compile_options(@prefix@ PRIVATE -msave-restore)
    endif()
    if(NOT CMAKE_C_SIMULATE_ID)
        target_link_options(@prefix@ INTERFACE LINKER:--gc-sections)
    endif()
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(wav_file examples/wav_file/main.c)
    add_executable(always_on examples/always_on/main.c examples/always_on/packing.c
        examples/always_on/host_board.c)
    target_link_libraries(wav_file PRIVATE @prefix@)
    target_link_libraries(always_on PRIVATE @prefix@)
endif()
