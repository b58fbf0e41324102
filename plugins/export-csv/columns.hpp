// The files of rocprofv3 (ROCm 7.0), and their columns in order.
#pragma once

namespace keel::csv {

struct RocprofFile {
    const char* name;
    const char* stats;   ///< the name of its statistics' file
    const char* domain;  ///< its row in domain_stats.csv
    const char* columns;
};

constexpr RocprofFile kernel_file{
    "kernel_trace", "kernel_stats", "KERNEL_DISPATCH",
    "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id "
    "Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count "
    "SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y "
    "Grid_Size_Z"};

constexpr RocprofFile copy_file{
    "memory_copy_trace", "memory_copy_stats", "MEMORY_COPY",
    "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id Start_Timestamp "
    "End_Timestamp"};

/// Keel records an allocation as a moment, so there are no durations to sum up.
constexpr RocprofFile allocation_file{
    "memory_allocation_trace", nullptr, "MEMORY_ALLOCATION",
    "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp End_Timestamp"};

constexpr RocprofFile scratch_file{
    "scratch_memory_trace", "scratch_memory_stats", "SCRATCH_MEMORY",
    "Kind Operation Agent_Id Queue_Id Thread_Id Alloc_Flags Start_Timestamp End_Timestamp "
    "Allocation_Size"};

constexpr RocprofFile counter_file{
    "counter_collection", nullptr, nullptr,
    "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id "
    "Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count "
    "Counter_Name Counter_Value Start_Timestamp End_Timestamp"};

/// In lower case, these are the names of an agent's fields.
constexpr RocprofFile agent_file{
    "agent_info", nullptr, nullptr,
    "Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base "
    "Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count "
    "Array_Count Num_Shader_Banks Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu "
    "Max_Slots_Scratch_Cu Gfx_Target_Version Vendor_Id Device_Id Location_Id Domain "
    "Drm_Render_Minor Num_Sdma_Engines Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine "
    "Num_Cp_Queues Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version "
    "Capability Cu_Per_Engine Max_Waves_Per_Cu Family_Id Workgroup_Max_Size Grid_Max_Size "
    "Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y Workgroup_Max_Dim_Z "
    "Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name Vendor_Name Product_Name Model_Name"};

/// Of PREFIX_api_trace.csv, for each kind PREFIX.api and for markers.
constexpr const char* call_columns =
    "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp";

}  // namespace keel::csv
