// Lights the LED while someone speaks, on a board whose core has the PDM library, such as the
// Nano 33 BLE Sense or the Nano RP2040 Connect.
#include <PDM.h>
#include <stapes_input.h>
#include <stapes_vad.h>

// Raise this until ordinary talk peaks between 2,000 and 20,000. See also setup().
const uint16_t GAIN = 1;
const uint32_t RING_SAMPLES = 4096;  // a power of two, so that the counters may wrap
const uint32_t BLOCK_SAMPLES = 256;

static volatile int16_t ring[RING_SAMPLES];
static volatile uint32_t written;
static uint32_t taken;
static stapes_memory memory;
static stapes_detector *detector;
static stapes_input_settings microphone;

static void onAudio() {
  int16_t block[BLOCK_SAMPLES];
  while (PDM.available() > 0) {
    uint32_t count = PDM.read(block, sizeof block) / sizeof *block;
    for (uint32_t i = 0; i < count; i++) ring[(written + i) % RING_SAMPLES] = block[i];
    written = written + count;
  }
}

static void show(const stapes_result &result) {
  for (int i = 0; i < result.event_count; i++) {
    digitalWrite(LED_BUILTIN, result.events[i].kind == STAPES_START ? HIGH : LOW);
  }
}

void setup() {
  pinMode(LED_BUILTIN, OUTPUT);
  microphone = stapes_input_defaults(STAPES_SAMPLE_RATE);
  microphone.gain = GAIN * STAPES_GAIN_ONE;
  PDM.onReceive(onAudio);
  if (stapes_start(&detector, &memory) != STAPES_OK || !PDM.begin(1, STAPES_SAMPLE_RATE)) {
    for (;;) digitalWrite(LED_BUILTIN, millis() / 100 % 2 ? HIGH : LOW);
  }
#if defined(NRF52840_XXAA) || defined(NRF52832_XXAA)
  PDM.setGain(80);  // +20 dB. The library's own 20 is -10 dB, which is too faint.
#endif
}

void loop() {
  int16_t block[BLOCK_SAMPLES];
  stapes_result result;
  if (written - taken < BLOCK_SAMPLES) return;
  for (uint32_t i = 0; i < BLOCK_SAMPLES; i++) block[i] = ring[(taken + i) % RING_SAMPLES];
  if (written - taken > RING_SAMPLES) {
    stapes_detector_drop(detector, BLOCK_SAMPLES, &result);
    show(result);
  } else {
    stapes_input_decode(&microphone, block, BLOCK_SAMPLES, block);
    for (size_t done = 0; done < BLOCK_SAMPLES;) {
      done += stapes_detector_push(detector, block + done, BLOCK_SAMPLES - done, &result);
      show(result);
    }
  }
  taken += BLOCK_SAMPLES;
}
