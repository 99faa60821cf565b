/* What the test programs share. */
#ifndef FILES_H
#define FILES_H

#include "stapes.h"

#include <stdio.h>
#include <stdlib.h>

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

#endif
