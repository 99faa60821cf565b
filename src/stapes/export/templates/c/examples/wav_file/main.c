/* Prints the start and end, in seconds, of each stretch of speech in a 16 kHz mono 16-bit WAV. */
#include <stdio.h>
#include <string.h>

#include "stapes_vad.h"

#define BLOCK_SAMPLES 512
#define UNKNOWN_SIZE 0xFFFFFFFFu /* what a program that writes to a pipe leaves in the header */

enum { FORMAT_PCM = 1, FORMAT_EXTENSIBLE = 0xFFFE };

static uint32_t le16(const uint8_t *bytes) { return bytes[0] | (uint32_t)bytes[1] << 8; }
static uint32_t le32(const uint8_t *bytes) { return le16(bytes) | le16(bytes + 2) << 16; }

static int is_supported(const uint8_t *format)
{
    uint32_t code = le16(format) == FORMAT_EXTENSIBLE ? le16(format + 24) : le16(format);
    return code == FORMAT_PCM && le16(format + 2) == 1 && le32(format + 4) == STAPES_SAMPLE_RATE &&
           le16(format + 14) == 16;
}

/* Reads up to the first sample. Returns what is wrong, or NULL. */
static const char *read_header(FILE *file, uint32_t *data_bytes)
{
    uint8_t header[12], format[26] = {0};
    if (fread(header, 12, 1, file) != 1 || memcmp(header, "RIFF", 4) || memcmp(header + 8, "WAVE", 4))
        return "not a WAV file";
    while (fread(header, 8, 1, file) == 1) {
        uint64_t size = le32(header + 4);
        if (!memcmp(header, "data", 4)) {
            *data_bytes = size ? (uint32_t)size : UNKNOWN_SIZE;
            if (is_supported(format)) return NULL;
            return "not 16 kHz mono 16-bit PCM; convert it with ffmpeg -i IN -ar 16000 -ac 1 OUT.wav";
        }
        size += size & 1; /* Chunks are padded to an even length. */
        for (uint64_t i = 0; i < size; i++) {
            int byte = getc(file);
            if (byte == EOF) break;
            if (i < sizeof format && !memcmp(header, "fmt ", 4)) format[i] = (uint8_t)byte;
        }
    }
    return "the file ends before its audio starts";
}

static void print_events(const stapes_result *result)
{
    for (int i = 0; i < result->event_count; i++) {
        const stapes_event *event = &result->events[i];
        printf("%.3f%c", (double)event->sample / STAPES_SAMPLE_RATE,
               event->kind == STAPES_START ? '\t' : '\n');
    }
}

static const char *detect(FILE *file)
{
    static stapes_memory memory;
    stapes_detector *detector;
    stapes_result result;
    uint32_t left;
    const char *problem = read_header(file, &left);
    stapes_status status = stapes_start(&detector, &memory);
    if (problem) return problem;
    if (status != STAPES_OK) return stapes_status_text(status);

    for (;;) {
        uint8_t bytes[2 * BLOCK_SAMPLES];
        int16_t samples[BLOCK_SAMPLES];
        size_t count = fread(bytes, 2, left / 2 < BLOCK_SAMPLES ? left / 2 : BLOCK_SAMPLES, file);
        if (count == 0) break;
        if (left != UNKNOWN_SIZE) left -= (uint32_t)(2 * count);
        for (size_t i = 0; i < count; i++) samples[i] = (int16_t)le16(bytes + 2 * i);
        for (size_t done = 0; done < count;) {
            done += stapes_detector_push(detector, samples + done, count - done, &result);
            print_events(&result);
        }
    }
    stapes_detector_flush(detector, &result);
    print_events(&result);
    if (ferror(file)) return "the file could not be read to its end";
    return left >= 2 && left != UNKNOWN_SIZE ? "the file is cut short" : NULL;
}

int main(int argc, char **argv)
{
    FILE *file;
    const char *problem;
    if (argc != 2) {
        fputs("usage: wav_file FILE.wav\n", stderr);
        return 2;
    }
    file = fopen(argv[1], "rb");
    if (!file) {
        perror(argv[1]);
        return 1;
    }
    problem = detect(file);
    fclose(file);
    if (problem) fprintf(stderr, "%s: %s\n", argv[1], problem);
    return problem != NULL;
}
