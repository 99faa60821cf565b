/* run_input KERNELS RATE ENCODING GAIN CHANNELS CHANNEL CHUNK ROOM IN OUT
 * Runs a file through the input stage twice, with a flush after each, in memory of the exact size.
 */
#include "stapes_input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    static int32_t data[1 << 18];
    if (argc != 11) return 2;
    stapes_input_settings settings = stapes_input_defaults((uint32_t)atol(argv[2]));
    if (strcmp(argv[1], "portable") == 0) settings.kernels = STAPES_KERNELS_PORTABLE;
    settings.encoding = (uint16_t)atol(argv[3]);
    settings.gain = (uint16_t)atol(argv[4]);
    settings.channels = (uint16_t)atol(argv[5]);
    settings.channel = (uint16_t)atol(argv[6]);
    const size_t chunk = (size_t)atol(argv[7]), room = (size_t)atol(argv[8]);
    const size_t size = stapes_input_size(&settings);
    const size_t widths[] = {2, 4, 1, 1};

    void *memory = malloc(size + !size);
    stapes_input *input;
    const stapes_status status = stapes_input_init(&input, memory, size, &settings);
    printf("%d %d\n", (int)status,
           settings.sample_rate > 48000 || size <= STAPES_INPUT_BYTES_TO_48KHZ);
    if (status == STAPES_OK) {
        FILE *in = fopen(argv[9], "rb"), *out = fopen(argv[10], "wb");
        const size_t total =
            fread(data, 1, sizeof data, in) / widths[settings.encoding] / settings.channels;
        int16_t *samples = malloc(room * sizeof *samples);
        for (int pass = 0; pass < 2; pass++) {
            const void *frames = data;
            for (size_t done = 0; done < total; done += chunk) {
                size_t count = total - done < chunk ? total - done : chunk;
                while (count > 0)
                    fwrite(samples, 2, stapes_input_push(input, &frames, &count, samples, room),
                           out);
            }
            fwrite(samples, 2, stapes_input_flush(input, samples), out);
        }
        free(samples);
        fclose(in);
        fclose(out);
    }
    free(memory);
    return 0;
}
