/* Lights an LED while someone speaks into an I2S microphone, with ESP-IDF 5.0 or later.
 * Tie the microphone's L/R pin to ground, which makes it the left channel. */
#include <stdlib.h>

#include "driver/gpio.h"
#include "driver/i2s_std.h"
#include "esp_attr.h"
#include "listener.h"

#define SCK_PIN GPIO_NUM_4
#define WS_PIN GPIO_NUM_5
#define SD_PIN GPIO_NUM_18
#define LED_PIN GPIO_NUM_2

#define CHANNELS 2   /* A microphone wants the clocks of both. */
#define DMA_BLOCKS 8 /* The task may fall nearly this far behind, and lose nothing. */
#define TIMEOUT_MS 1000

static volatile uint32_t blocks_lost;

void show_speech(int speaking) { gpio_set_level(LED_PIN, (uint32_t)speaking); }

/* The driver has thrown away the oldest block that was not yet read. */
static bool IRAM_ATTR on_overflow(i2s_chan_handle_t channel, i2s_event_data_t *event, void *user)
{
    (void)channel, (void)event, (void)user;
    blocks_lost = blocks_lost + 1;
    return false;
}

static i2s_chan_handle_t start_microphone(void)
{
    i2s_chan_config_t dma = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_AUTO, I2S_ROLE_MASTER);
    const i2s_std_config_t bus = {
        .clk_cfg = I2S_STD_CLK_DEFAULT_CONFIG(LISTENER_RATE),
        .slot_cfg = I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_STEREO),
        .gpio_cfg = {
            .mclk = I2S_GPIO_UNUSED,
            .bclk = SCK_PIN,
            .ws = WS_PIN,
            .dout = I2S_GPIO_UNUSED,
            .din = SD_PIN,
        },
    };
    const i2s_event_callbacks_t callbacks = {.on_recv_q_ovf = on_overflow};
    i2s_chan_handle_t channel;

    dma.dma_desc_num = DMA_BLOCKS;
    dma.dma_frame_num = LISTENER_BLOCK;
    ESP_ERROR_CHECK(i2s_new_channel(&dma, NULL, &channel));
    ESP_ERROR_CHECK(i2s_channel_init_std_mode(channel, &bus));
    ESP_ERROR_CHECK(i2s_channel_register_event_callback(channel, &callbacks, NULL));
    ESP_ERROR_CHECK(i2s_channel_enable(channel));
    return channel;
}

void app_main(void)
{
    static int32_t words[CHANNELS * LISTENER_BLOCK];
    i2s_chan_handle_t channel;
    uint32_t losses_told = 0;

    ESP_ERROR_CHECK(gpio_reset_pin(LED_PIN));
    ESP_ERROR_CHECK(gpio_set_direction(LED_PIN, GPIO_MODE_OUTPUT));
    if (!listener_start()) abort();
    channel = start_microphone();
    for (;;) {
        size_t bytes;
        uint32_t losses;
        ESP_ERROR_CHECK(i2s_channel_read(channel, words, sizeof words, &bytes, TIMEOUT_MS));
        losses = blocks_lost;
        listener_lose(losses - losses_told);
        losses_told = losses;
        listener_hear(words, CHANNELS);
    }
}
