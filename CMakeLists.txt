# Builds the Python extension. Firmware needs no build system: compile runtime/src/*.c.
cmake_minimum_required(VERSION 3.26)
project(stapes LANGUAGES C)

option(STAPES_WERROR "Treat compiler warnings as errors" OFF)

# One build serves every Python from 3.11 on. Free-threaded ones lack that stable ABI, so there
# scikit-build-core leaves this variable empty, and the build is for that Python alone.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_COMPONENT)
    set(stable_abi USE_SABI 3.11)
endif()

file(GLOB sources CONFIGURE_DEPENDS runtime/src/*.c src/binding/*.c)
Python_add_library(_engine MODULE ${stable_abi} WITH_SOABI ${sources})
target_include_directories(_engine PRIVATE runtime/include)
set_target_properties(_engine PROPERTIES
    C_STANDARD 99
    C_VISIBILITY_PRESET hidden
    COMPILE_WARNING_AS_ERROR ${STAPES_WERROR})
if(NOT MSVC)
    target_compile_options(_engine PRIVATE -Wall -Wextra)
endif()

install(TARGETS _engine LIBRARY DESTINATION stapes)
# `stapes export --format c` copies these.
install(DIRECTORY runtime/include runtime/src DESTINATION stapes/runtime)
# `stapes train NAME` reads these.
file(GLOB recipes CONFIGURE_DEPENDS recipes/*.toml)
install(FILES ${recipes} DESTINATION stapes/recipes)
