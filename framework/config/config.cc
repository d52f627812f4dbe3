#include "framework/config/config.h"
