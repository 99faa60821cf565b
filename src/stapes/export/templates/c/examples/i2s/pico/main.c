/* Lights the LED while someone speaks into an I2S microphone, on a Pico or a Pico 2. It prints to
 * the UART on GP0. Tie the microphone's L/R pin to ground, which makes it the left channel. */
#include "hardware/clocks.h"
#include "hardware/dma.h"
#include "hardware/irq.h"
#include "hardware/pio.h"
#include "hardware/sync.h"
#include "i2s.pio.h"
#include "listener.h"
#include "pico/stdlib.h"

#define SCK_PIN 10
#define WS_PIN (SCK_PIN + 1) /* always the next pin */
#define SD_PIN 12
#ifdef PICO_DEFAULT_LED_PIN
#define LED_PIN PICO_DEFAULT_LED_PIN
#else
#define LED_PIN 15 /* A Pico W's own LED is on its radio. */
#endif

/* The DMA wraps round by itself in a ring whose size and alignment are this power of two. */
#define RING_BITS 13
#define RING_BYTES (1u << RING_BITS)
#define BLOCK_BYTES (LISTENER_BLOCK * sizeof(int32_t))
#define RING_BLOCKS (RING_BYTES / BLOCK_BYTES)

static volatile int32_t ring[RING_BLOCKS][LISTENER_BLOCK] __aligned(RING_BYTES);
static volatile uint32_t blocks_filled;
static uint data_channel;

void show_speech(int speaking) { gpio_put(LED_PIN, speaking); }

/* Goes by the DMA's address, as one interrupt may stand for several blocks. */
static void on_block(void)
{
    uint32_t filling;
    dma_channel_acknowledge_irq0(data_channel);
    filling = dma_channel_hw_addr(data_channel)->write_addr % RING_BYTES / BLOCK_BYTES;
    blocks_filled += (filling - blocks_filled) % RING_BLOCKS;
    __sev();
}

/* One channel fills a block, and the other starts it again, so a late interrupt loses nothing. */
static void start_dma(PIO pio, uint machine)
{
    static uint32_t block_words = LISTENER_BLOCK; /* not const: flash is at times unreadable */
    uint restart_channel = (uint)dma_claim_unused_channel(true);
    dma_channel_config config = dma_channel_get_default_config(restart_channel);

    data_channel = (uint)dma_claim_unused_channel(true);
    channel_config_set_read_increment(&config, false);
    dma_channel_configure(restart_channel, &config,
                          &dma_channel_hw_addr(data_channel)->al1_transfer_count_trig, &block_words,
                          1, false);

    config = dma_channel_get_default_config(data_channel);
    channel_config_set_read_increment(&config, false);
    channel_config_set_write_increment(&config, true);
    channel_config_set_ring(&config, true, RING_BITS);
    channel_config_set_dreq(&config, pio_get_dreq(pio, machine, false));
    channel_config_set_chain_to(&config, restart_channel);
    dma_channel_set_irq0_enabled(data_channel, true);
    irq_set_exclusive_handler(DMA_IRQ_0, on_block);
    irq_set_enabled(DMA_IRQ_0, true);
    dma_channel_configure(data_channel, &config, ring, &pio->rxf[machine], LISTENER_BLOCK, true);
}

static void start_microphone(PIO pio)
{
    uint machine = (uint)pio_claim_unused_sm(pio, true);
    uint program = (uint)pio_add_program(pio, &i2s_program);
    pio_sm_config config = i2s_program_get_default_config(program);
    float divider = (float)clock_get_hz(clk_sys) / (LISTENER_RATE * i2s_CYCLES_PER_FRAME);

    pio_gpio_init(pio, SCK_PIN);
    pio_gpio_init(pio, WS_PIN);
    pio_gpio_init(pio, SD_PIN);
    pio_sm_set_consecutive_pindirs(pio, machine, SCK_PIN, 2, true);
    sm_config_set_sideset_pins(&config, SCK_PIN);
    sm_config_set_in_pins(&config, SD_PIN);
    sm_config_set_in_shift(&config, false, true, 32);
    sm_config_set_clkdiv(&config, divider);
    pio_sm_init(pio, machine, program, &config);
    start_dma(pio, machine);
    pio_sm_set_enabled(pio, machine, true);
}

int main(void)
{
    stdio_init_all();
    gpio_init(LED_PIN);
    gpio_set_dir(LED_PIN, GPIO_OUT);
    if (!listener_start()) return 1;
    start_microphone(pio0);
    for (uint32_t taken = 0;; taken++) {
        while (taken == blocks_filled) __wfe();
        /* A block that the DMA is about to come round to is as good as lost. */
        if (blocks_filled - taken >= RING_BLOCKS - 1) listener_lose(1);
        else listener_hear(ring[taken % RING_BLOCKS], 1);
    }
}
