/* What the test programs share. */
#ifndef FILES_H
#define FILES_H

#include "stapes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef struct {
    void *data; /* exactly `size` bytes, so that a sanitizer sees any read past them */
    size_t size;
} file;

static inline file read_file(const char *path) {
    FILE *stream = fopen(path, "rb");
    file whole;
    CHECK(stream && fseek(stream, 0, SEEK_END) == 0);
    whole.size = (size_t)ftell(stream);
    whole.data = malloc(whole.size);
    rewind(stream);
    CHECK(fread(whole.data, 1, whole.size, stream) == whole.size);
    fclose(stream);
    return whole;
}

/* The engine must not count on zeroed memory. */
static inline void *dirty_memory(size_t size) { return memset(malloc(size), 0xA5, size); }

static inline uint32_t next_random(uint32_t *seed) {
    *seed = *seed * 1664525u + 1013904223u;
    return *seed >> 8;
}

#endif
