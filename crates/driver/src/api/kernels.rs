//! Modules, kernels, launches and textures.

use std::ffi::{c_char, c_void};

use cust_raw::CUDA_RESOURCE_DESC;

use super::{Handle, Out};
use crate::gpu::modules;

/// An array of pointers: to a kernel's arguments, or to the values of options.
type Pointers = *mut *mut c_void;
/// Gives the dynamic shared memory that a block of a given size needs.
type SharedSize = Option<unsafe extern "C" fn(i32) -> usize>;

entry_points! {
    cuModuleLoad(module: Out<Handle>, path: *const c_char) via modules::load_file;
    cuModuleLoadData(module: Out<Handle>, image: *const c_void) via modules::load;
    cuModuleLoadFatBinary(module: Out<Handle>, image: *const c_void) via modules::load_fatbin;
    cuModuleLoadDataEx(
        module: Out<Handle>, image: *const c_void, count: u32, options: *mut u32, values: Pointers
    ) via modules::load_with_options;
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char);
    cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: Handle, name: *const c_char);

    cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuFuncSetCacheConfig(function: Handle, config: u32);
    cuFuncSetSharedMemConfig(function: Handle, config: u32);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<i32>, function: Handle, threads: i32, shared: usize
    );
    cuOccupancyAvailableDynamicSMemPerBlock(
        shared: Out<usize>, function: Handle, blocks: i32, threads: i32
    );
    cuOccupancyMaxPotentialBlockSize(
        blocks: Out<i32>, threads: Out<i32>, function: Handle, shared_for: SharedSize,
        shared: usize, limit: i32
    );

    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, shared: u32, stream: Handle, arguments: Pointers, extra: Pointers
    );
    cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, shared: u32, stream: Handle, arguments: Pointers
    );

    cuTexObjectCreate(
        texture: Out<u64>, resource: *const CUDA_RESOURCE_DESC, sampling: *const c_void,
        view: *const c_void
    );
    cuTexObjectDestroy(texture: u64);
    cuTexObjectGetResourceDesc(resource: *mut c_void, texture: u64);
    cuTexObjectGetResourceViewDesc(view: *mut c_void, texture: u64);
    cuSurfObjectCreate(surface: Out<u64>, resource: *const c_void);
    cuSurfObjectDestroy(surface: u64);
    cuSurfObjectGetResourceDesc(resource: *mut c_void, surface: u64);

    cuLinkCreate_v2(count: u32, options: *mut u32, values: Pointers, linker: Out<Handle>);
    cuLinkAddData_v2(
        linker: Handle, kind: u32, data: *mut c_void, bytes: usize, name: *const c_char,
        count: u32, options: *mut u32, values: Pointers
    );
    cuLinkComplete(linker: Handle, cubin: Out<*mut c_void>, bytes: Out<usize>);
    cuLinkDestroy(linker: Handle);

    cuGraphCreate(graph: Out<Handle>, flags: u32);
    cuGraphDestroy(graph: Handle);
    cuGraphAddKernelNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, launch: *const c_void
    );
    cuGraphGetNodes(graph: Handle, nodes: *mut Handle, count: *mut usize);
    cuGraphGetEdges(graph: Handle, from: *mut Handle, to: *mut Handle, count: *mut usize);
    cuGraphNodeGetType(node: Handle, kind: Out<u32>);
    cuGraphKernelNodeGetParams(node: Handle, launch: *mut c_void);
    cuGraphDebugDotPrint(graph: Handle, path: *const c_char, flags: u32);

    cuProfilerStart();
    cuProfilerStop();
}
