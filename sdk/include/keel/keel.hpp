// The header-only C++20 layer over Keel's C interface. docs/writing-plugins.md shows it in use.
#pragma once

#include <keel/cpp/event.hpp>
#include <keel/cpp/plugin.hpp>
#include <keel/cpp/schema.hpp>
#include <keel/cpp/trace.hpp>
