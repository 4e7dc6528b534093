#include "../../python/bindings/Bindings.h"
