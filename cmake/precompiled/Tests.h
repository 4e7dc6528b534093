#include "Standard.h"

#include <gtest/gtest.h>

#include <random>
