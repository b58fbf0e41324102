# Writes the built-in machines, each as the files that KFD shows in sysfs: one CPU and two GPUs,
# which reach the CPU over PCIe and each other over two lanes of xGMI.

# write_properties(FOLDER KEY VALUE...)
function(write_properties folder)
  string(REGEX REPLACE "([^;]+);([^;]+);?" "\\1 \\2\n" text "${ARGN}")
  file(WRITE ${folder}/properties "${text}")
endfunction()

function(write_link root from index to)
  if(from EQUAL 0 OR to EQUAL 0)
    set(kind type 2 weight 20 min_bandwidth 312 max_bandwidth 32000)
  else()
    set(kind type 11 weight 15 min_bandwidth 50000 max_bandwidth 100000)
  endif()
  write_properties(${root}/nodes/${from}/io_links/${index} node_from ${from} node_to ${to} ${kind}
                   flags 1)
endfunction()

function(write_cache folder level size_kib processor type)
  write_properties(${folder} processor_id_low ${processor} level ${level} size ${size_kib}
                   cache_line_size 64 type ${type} sibling_map 1)
endfunction()

# write_machine(NAME MODEL KEY VALUE...): the keys are those in which the GPUs' chips differ.
function(write_machine name model)
  set(root ${KEEL_SHARE_DIR}/gpusim/${name})
  file(WRITE ${root}/generation_id "1\n")
  file(WRITE ${root}/system_properties "platform_oem 0\nplatform_id 0\nplatform_rev 0\n")

  set(cpu ${root}/nodes/0)
  file(WRITE ${cpu}/gpu_id "0\n")
  file(WRITE ${cpu}/name "\n")
  write_properties(${cpu} cpu_cores_count 16 simd_count 0 mem_banks_count 1 caches_count 1
                   io_links_count 2 cpu_core_id_base 0 max_engine_clk_ccompute 3000)
  write_properties(${cpu}/mem_banks/0 heap_type 0 size_in_bytes 68719476736 flags 0 width 64
                   mem_clk_max 3200)
  write_cache(${cpu}/caches/0 1 32 0 5)

  # AQL doorbells, SRAM ECC, the SVM ioctl, and the debugger's firmware, without which ROCr 7
  # cannot start a second time.
  math(EXPR capability "2 << 12 | 1 << 26 | 1 << 27 | 1 << 29")
  foreach(node 1 2)
    set(gpu ${root}/nodes/${node})
    math(EXPR index "${node} - 1")
    math(EXPR peer "3 - ${node}")
    math(EXPR gpu_id "0x1000 * ${node} + 1")
    math(EXPR simd_base "0x80000000 + 0x1000 * ${node}")
    math(EXPR location "${node} << 8")
    math(EXPR minor "128 + ${index}")
    math(EXPR unique_id "0x51300 + ${node}")
    file(WRITE ${gpu}/gpu_id "${gpu_id}\n")
    file(WRITE ${gpu}/name "${model}\n")
    write_properties(${gpu} ${ARGN} cpu_cores_count 0 mem_banks_count 1 caches_count 2
      io_links_count 2 simd_id_base ${simd_base} max_waves_per_simd 8 lds_size_in_kb 64
      gds_size_in_kb 0 num_gws 64 wave_front_size 64 simd_arrays_per_engine 1 simd_per_cu 4
      max_slots_scratch_cu 32 vendor_id 4098 location_id ${location} domain 0
      drm_render_minor ${minor} hive_id 7 num_sdma_engines 2 num_sdma_xgmi_engines 3
      num_sdma_queues_per_engine 8 num_cp_queues 24 max_engine_clk_fcompute 1700 local_mem_size 0
      fw_version 78 capability ${capability} sdma_fw_version 8 unique_id ${unique_id})
    write_properties(${gpu}/mem_banks/0 heap_type 1 size_in_bytes 17179869184 flags 0 width 4096
                     mem_clk_max 1600)
    write_cache(${gpu}/caches/0 1 16 ${simd_base} 9)
    write_cache(${gpu}/caches/1 2 8192 ${simd_base} 9)
    write_link(${root} 0 ${index} ${node})
    write_link(${root} ${node} 0 0)
    write_link(${root} ${node} 1 ${peer})
  endforeach()
endfunction()

write_machine(gfx90a aldebaran gfx_target_version 90010 device_id 29711 num_xcc 1 array_count 8
              cu_per_simd_array 13 simd_count 416)
write_machine(gfx942 "ip discovery" gfx_target_version 90402 device_id 29857 num_xcc 8
              array_count 32 cu_per_simd_array 10 simd_count 1280)

# rocminfo 5 looks for the driver in lsmod's output before it starts the runtime.
file(WRITE ${KEEL_SHARE_DIR}/gpusim/bin/lsmod "#!/bin/sh\necho amdgpu\n")
file(CHMOD ${KEEL_SHARE_DIR}/gpusim/bin/lsmod PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
     GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
