#pragma once
#include <stdint.h>

enum { LOW, HIGH, OUTPUT = 1, LED_BUILTIN = 13 };
void pinMode(int pin, int mode);
void digitalWrite(int pin, int level);
unsigned long millis();
void setup();
void loop();
