// The signatures of Arduino's PDM library, with no microphone behind them.
#pragma once
#include <stddef.h>

static struct {
  int begin(int, int) { return 1; }
  int available() { return 0; }
  int read(void *, size_t) { return 0; }
  void setGain(int) {}
  void onReceive(void (*)()) {}
} PDM;
