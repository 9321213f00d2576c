// What layer normalisation needs to know of a row, worked out by the warp that has it.
#pragma once
#include "common.h"

struct Moments {
  float mean, inverseDeviation;

  DEVICE Moments(const float* row, int columns, float epsilon) {
    float sum = 0, squares = 0;
    for (int column = laneInWarp(); column < columns; column += WARP) sum += row[column];
    mean = sumOverLanes(sum) / columns;
    for (int column = laneInWarp(); column < columns; column += WARP) squares += (row[column] - mean) * (row[column] - mean);
    inverseDeviation = 1 / sqrtf(sumOverLanes(squares) / columns + epsilon);
  }

  DEVICE float normalised(float value) const { return (value - mean) * inverseDeviation; }
};
