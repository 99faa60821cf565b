/* Prints the start and end, in seconds, of each stretch of speech in a mono WAV file. It shows the
 * input stage, and lets you try a gain on a recording from the product's own microphone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stapes_input.h"
#include "stapes_vad.h"

#define BLOCK_SAMPLES 512
#define UNKNOWN_SIZE 0xFFFFFFFFu /* what a program that writes to a pipe leaves in the header */

enum { FORMAT_PCM = 1, FORMAT_ALAW = 6, FORMAT_MULAW = 7, FORMAT_EXTENSIBLE = 0xFFFE };

typedef struct {
    stapes_input_settings source;
    uint32_t sample_bytes, data_bytes;
} wav;

static uint32_t le16(const uint8_t *bytes) { return bytes[0] | (uint32_t)bytes[1] << 8; }
static uint32_t le32(const uint8_t *bytes) { return le16(bytes) | le16(bytes + 2) << 16; }

static const char *read_format(const uint8_t *format, wav *audio)
{
    uint32_t code = le16(format) == FORMAT_EXTENSIBLE ? le16(format + 24) : le16(format);
    uint32_t bits = le16(format + 14), rate = le32(format + 4);
    audio->source = stapes_input_defaults(rate);
    audio->sample_bytes = bits / 8;
    if (code == FORMAT_PCM && (bits == 16 || bits == 24 || bits == 32))
        audio->source.encoding = STAPES_PCM32;
    else if ((code == FORMAT_MULAW || code == FORMAT_ALAW) && bits == 8)
        audio->source.encoding = code == FORMAT_MULAW ? STAPES_MULAW : STAPES_ALAW;
    else
        return "not 16, 24 or 32-bit PCM, mu-law or A-law; convert it with ffmpeg -i IN OUT.wav";
    if (le16(format + 2) != 1) return "not mono; convert it with ffmpeg -i IN -ac 1 OUT.wav";
    if (rate < STAPES_INPUT_LOWEST_RATE || rate > 48000)
        return "not from 4 to 48 kHz; convert it with ffmpeg -i IN -ar 16000 OUT.wav";
    return NULL;
}

/* Reads up to the first sample. Returns what is wrong, or NULL. */
static const char *read_header(FILE *file, wav *audio)
{
    uint8_t header[12], format[26] = {0};
    if (fread(header, 12, 1, file) != 1 || memcmp(header, "RIFF", 4) || memcmp(header + 8, "WAVE", 4))
        return "not a WAV file";
    while (fread(header, 8, 1, file) == 1) {
        uint64_t size = le32(header + 4);
        if (!memcmp(header, "data", 4)) {
            audio->data_bytes = size ? (uint32_t)size : UNKNOWN_SIZE;
            return read_format(format, audio);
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

/* Reads up to a block, and returns its length. PCM goes to the top of 32-bit words, as in I2S. */
static size_t read_block(FILE *file, wav *audio, uint32_t *block)
{
    uint8_t bytes[4 * BLOCK_SAMPLES];
    size_t size = audio->sample_bytes, count = audio->data_bytes / size;
    count = fread(bytes, size, count < BLOCK_SAMPLES ? count : BLOCK_SAMPLES, file);
    if (audio->data_bytes != UNKNOWN_SIZE) audio->data_bytes -= (uint32_t)(size * count);
    if (audio->source.encoding != STAPES_PCM32) {
        memcpy(block, bytes, count);
        return count;
    }
    memset(block, 0, count * sizeof *block);
    for (size_t i = 0; i < count; i++) memcpy((uint8_t *)&block[i + 1] - size, bytes + i * size, size);
    return count;
}

static void print_events(const stapes_result *result)
{
    for (int i = 0; i < result->event_count; i++) {
        const stapes_event *event = &result->events[i];
        printf("%.3f%c", (double)event->sample / STAPES_SAMPLE_RATE,
               event->kind == STAPES_START ? '\t' : '\n');
    }
}

static void hear(stapes_detector *detector, const int16_t *samples, size_t count)
{
    for (size_t done = 0; done < count;) {
        stapes_result result;
        done += stapes_detector_push(detector, samples + done, count - done, &result);
        print_events(&result);
    }
}

static const char *detect(FILE *file, uint16_t gain)
{
    static stapes_memory memory;
    static uint64_t input_memory[STAPES_INPUT_BYTES_TO_48KHZ / 8];
    stapes_detector *detector;
    stapes_input *input;
    stapes_result result;
    uint32_t block[BLOCK_SAMPLES];
    int16_t samples[BLOCK_SAMPLES];
    wav audio;
    const char *problem = read_header(file, &audio);
    stapes_status status = stapes_start(&detector, &memory);
    if (problem) return problem;
    if (status != STAPES_OK) return stapes_status_text(status);

    audio.source.gain = gain;
    /* If the detector takes 8 kHz as it is, the stage must not resample: call the audio 16 kHz. */
    if (audio.source.sample_rate == 8000 && stapes_detector_take_8khz(detector) == STAPES_OK)
        audio.source.sample_rate = STAPES_SAMPLE_RATE;
    status = stapes_input_init(&input, input_memory, sizeof input_memory, &audio.source);
    if (status != STAPES_OK) return stapes_status_text(status);

    for (size_t count; (count = read_block(file, &audio, block)) > 0;) {
        for (const void *frames = block; count > 0;)
            hear(detector, samples, stapes_input_push(input, &frames, &count, samples, BLOCK_SAMPLES));
    }
    hear(detector, samples, stapes_input_flush(input, samples));
    stapes_detector_flush(detector, &result);
    print_events(&result);
    if (ferror(file)) return "the file could not be read to its end";
    if (audio.data_bytes == UNKNOWN_SIZE || audio.data_bytes < audio.sample_bytes) return NULL;
    return "the file is cut short";
}

int main(int argc, char **argv)
{
    FILE *file;
    const char *problem;
    char *rest = NULL;
    double gain = STAPES_GAIN_ONE * (argc == 3 ? strtod(argv[2], &rest) : 1);
    if (argc < 2 || argc > 3 || (rest && *rest) || !(gain >= 1 && gain <= UINT16_MAX)) {
        fputs("usage: wav_file FILE.wav [GAIN]\nGAIN is a factor from 0.004 to 255.\n", stderr);
        return 2;
    }
    file = fopen(argv[1], "rb");
    if (!file) {
        perror(argv[1]);
        return 1;
    }
    problem = detect(file, (uint16_t)(gain + 0.5));
    fclose(file);
    if (problem) fprintf(stderr, "%s: %s\n", argv[1], problem);
    return problem != NULL;
}
