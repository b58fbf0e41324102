// The services of Keel's own that only some plugins use.
#pragma once

#include <keel/ext/devices.h>
#include <keel/ext/symbols.h>

#include <string>

namespace keel::runtime {

const keel_devices& devices_service();
/// `helper` is the path of keel-locate.
const keel_symbols& symbols_service(const std::string& helper);

}  // namespace keel::runtime
