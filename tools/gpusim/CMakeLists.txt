find_path(KEEL_DRM_INCLUDE_DIR amdgpu.h PATH_SUFFIXES libdrm)
if(NOT KEEL_HSA_INCLUDE_DIR OR NOT KEEL_DRM_INCLUDE_DIR)
  message(STATUS "keel-gpusim is skipped: it needs the HSA and libdrm headers")
  return()
endif()

# linux/kfd_ioctl.h includes <drm/drm.h>, which Debian ships in a folder of another name.
file(CREATE_LINK ${KEEL_DRM_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/drm SYMBOLIC)

# <keel/gpusim.h>, for programs that have kernel stand-ins, and <linux/kfd_ioctl.h>.
add_library(keel_gpusim_headers INTERFACE)
target_include_directories(keel_gpusim_headers INTERFACE include)
target_include_directories(keel_gpusim_headers SYSTEM
                           INTERFACE ${CMAKE_CURRENT_BINARY_DIR} ${KEEL_DRM_INCLUDE_DIR})

keel_internal_library(keel_gpusim_settings settings.cpp topology.cpp)
target_include_directories(keel_gpusim_settings PUBLIC .)
target_link_libraries(keel_gpusim_settings PUBLIC keel_gpusim_headers PRIVATE keel_base)

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(keel-gpusim-driver MODULE ${driver_sources})
target_link_libraries(keel-gpusim-driver PRIVATE keel_gpusim_settings keel_base
                                                 Rocm::hsa_headers Threads::Threads ${CMAKE_DL_LIBS})
keel_self_contained(keel-gpusim-driver ${CMAKE_CURRENT_SOURCE_DIR}/driver/exports.map)
set_target_properties(keel-gpusim-driver PROPERTIES OUTPUT_NAME keel-gpusim
                                                    LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel)

keel_precompile(keel-gpusim-driver keel_standard_headers)
# It must undefine _FORTIFY_SOURCE before any header is read.
set_source_files_properties(driver/preload.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

add_executable(keel-gpusim main.cpp)
target_link_libraries(keel-gpusim PRIVATE keel_gpusim_settings keel_base)
set_target_properties(keel-gpusim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KEEL_BIN_DIR})
add_dependencies(keel-gpusim keel-gpusim-driver)

include(Machines.cmake)

install(TARGETS keel-gpusim RUNTIME DESTINATION bin)
install(TARGETS keel-gpusim-driver LIBRARY DESTINATION lib/keel)
install(DIRECTORY include/keel DESTINATION include)
install(DIRECTORY ${KEEL_SHARE_DIR}/gpusim DESTINATION share/keel USE_SOURCE_PERMISSIONS)
