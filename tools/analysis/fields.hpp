#pragma once
#include <keel/cpp/values.hpp>
