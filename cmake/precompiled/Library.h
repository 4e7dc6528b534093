#include "Standard.h"

#include <fmt/format.h>
