/* A stand-in for ESP-IDF's I2S driver. Standard input is the DMA's blocks, each after a word that
 * is 1 if the block is lost to an overflow. */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct channel *i2s_chan_handle_t;
typedef struct event i2s_event_data_t;
typedef struct {
    bool (*on_recv_q_ovf)(i2s_chan_handle_t, i2s_event_data_t *, void *);
} i2s_event_callbacks_t;
typedef struct {
    uint32_t dma_desc_num, dma_frame_num;
} i2s_chan_config_t;
typedef struct {
    uint32_t clk_cfg, slot_cfg; /* the rate, and a frame's bytes */
    struct {
        int mclk, bclk, ws, dout, din;
    } gpio_cfg;
} i2s_std_config_t;

static struct channel {
    size_t frames, frame_bytes;
    i2s_event_callbacks_t callbacks;
    bool enabled;
} the_channel;

enum { I2S_GPIO_UNUSED = -1, I2S_SLOT_MODE_STEREO = 2, I2S_DATA_BIT_WIDTH_32BIT = 32 };

#define ESP_ERROR_CHECK(call) assert((call) == 0)
#define I2S_CHANNEL_DEFAULT_CONFIG(port, role) {6, 240}
#define I2S_STD_CLK_DEFAULT_CONFIG(rate) (rate)
#define I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(bits, slots) ((bits) / 8 * (slots))

#define i2s_new_channel(config, tx, rx) (*(rx) = &the_channel, the_channel.frames = (config)->dma_frame_num, 0)
#define i2s_channel_init_std_mode(rx, bus) ((rx)->frame_bytes = (bus)->slot_cfg, (bus)->clk_cfg != 16000)
#define i2s_channel_register_event_callback(rx, all, user) ((rx)->callbacks = *(all), (rx)->enabled)
#define i2s_channel_enable(rx) ((rx)->enabled = true, 0)

static int i2s_channel_read(i2s_chan_handle_t rx, void *to, size_t size, size_t *got, uint32_t ms)
{
    for (uint32_t lost = 1; lost;) {
        if (fread(&lost, sizeof lost, 1, stdin) != 1) exit(0);
        *got = fread(to, 1, size, stdin);
        if (lost) rx->callbacks.on_recv_q_ovf(rx, NULL, NULL);
    }
    return !rx->enabled || !ms || size != rx->frames * rx->frame_bytes;
}

void app_main(void);
int main(void) { app_main(); }
