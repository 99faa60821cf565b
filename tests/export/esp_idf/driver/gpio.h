/* A stand-in for ESP-IDF's GPIO driver, which prints each level that is set. */
#include <stdio.h>

enum { GPIO_NUM_2 = 2, GPIO_NUM_4 = 4, GPIO_NUM_5, GPIO_NUM_18 = 18 };

#define gpio_reset_pin(pin) 0
#define gpio_set_direction(pin, mode) 0
#define gpio_set_level(pin, level) printf("led %u\n", level)
