#include "Arduino.h"

void pinMode(int, int) {}
void digitalWrite(int, int) {}
unsigned long millis() { return 0; }

int main() {
  setup();
  for (;;) loop();
}
