// The service promises hsakmt's values but cannot include its header, so they are compared here.
// The flags are bit-fields of unions, which only a test can compare.
#include <hsakmttypes.h>

#include <base/agent_fields.hpp>
#include <string_view>

namespace keel::base {
namespace {

constexpr std::string_view name_of(const keel_enumerator* names, uint64_t value) {
    while (names->name != nullptr && names->value != value) ++names;
    return names->name != nullptr ? names->name : "";
}

static_assert(name_of(heap_types, HSA_HEAPTYPE_SYSTEM) == "system");
static_assert(name_of(heap_types, HSA_HEAPTYPE_FRAME_BUFFER_PUBLIC) == "frame_buffer_public");
static_assert(name_of(heap_types, HSA_HEAPTYPE_FRAME_BUFFER_PRIVATE) == "frame_buffer_private");
static_assert(name_of(heap_types, HSA_HEAPTYPE_GPU_GDS) == "gds");
static_assert(name_of(heap_types, HSA_HEAPTYPE_GPU_LDS) == "lds");
static_assert(name_of(heap_types, HSA_HEAPTYPE_GPU_SCRATCH) == "scratch");
static_assert(name_of(heap_types, HSA_HEAPTYPE_DEVICE_SVM) == "device_svm");
static_assert(name_of(heap_types, HSA_HEAPTYPE_MMIO_REMAP) == "mmio_remap");

static_assert(name_of(link_types, HSA_IOLINKTYPE_UNDEFINED) == "undefined");
static_assert(name_of(link_types, HSA_IOLINKTYPE_HYPERTRANSPORT) == "HyperTransport");
static_assert(name_of(link_types, HSA_IOLINKTYPE_PCIEXPRESS) == "PCIe");
static_assert(name_of(link_types, HSA_IOLINKTYPE_AMBA) == "AMBA");
static_assert(name_of(link_types, HSA_IOLINKTYPE_MIPI) == "MIPI");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_QPI_1_1) == "QPI");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_RAPID_IO) == "RapidIO");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_INFINIBAND) == "InfiniBand");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_XGMI) == "XGMI");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_XGOP) == "XGOP");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_GZ) == "Gen-Z");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_ETHERNET_RDMA) == "Ethernet RDMA");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_RDMA_OTHER) == "RDMA");
static_assert(name_of(link_types, HSA_IOLINK_TYPE_OTHER) == "other");

}  // namespace
}  // namespace keel::base
