#pragma once

#include "ppl/Report/Page.h"
#include "ppl/Report/StanCsv.h"
#include "ppl/Report/Summary.h"
