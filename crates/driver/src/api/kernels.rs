//! Modules, kernels, launches and textures.

use std::ffi::{c_char, c_void};

use cust_raw::{CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC};

use super::{Handle, Out, c_string, read, set_both};
use crate::emulated::machine::with;
use crate::emulated::{launches, modules};
use crate::status::Outcome;
use crate::{gpu, image};

/// An array of pointers: to a kernel's arguments, or to the values of options.
type Pointers = *mut *mut c_void;
/// Gives the dynamic shared memory that a block of a given size needs.
type SharedSize = Option<unsafe extern "C" fn(i32) -> usize>;

fn kernel(function: Handle) -> Outcome<modules::Function> {
    with(|machine| machine.function(function).cloned())
}

entry_points! {
    cuModuleLoad(module: Out<Handle>, path: *const c_char) via gpu::modules::load_file
        => module.set(modules::load(&image::read(c_string(path)?)?)?);
    cuModuleLoadData(module: Out<Handle>, image: *const c_void) via gpu::modules::load
        => module.set(modules::load(image::at(image)?)?);
    cuModuleLoadFatBinary(module: Out<Handle>, image: *const c_void) via gpu::modules::load_fatbin
        => module.set(modules::load(image::at(image)?)?);
    cuModuleLoadDataEx(
        module: Out<Handle>, image: *const c_void, count: u32, options: *mut u32, values: Pointers
    ) via gpu::modules::load_with_options => module.set(modules::load(image::at(image)?)?);
    cuModuleUnload(module: Handle) => modules::unload(module);
    cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char)
        => function.set(modules::function(module, c_string(name)?)?);
    cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: Handle, name: *const c_char)
        => set_both(address, bytes, modules::variable(module, c_string(name)?)?);

    cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle)
        => value.set(with(|m| m.function_attribute(attribute, function))?);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32)
        => with(|m| m.function(function)?.set_attribute(attribute, value));
    cuFuncSetCacheConfig(function: Handle, config: u32) => kernel(function).map(drop);
    cuFuncSetSharedMemConfig(function: Handle, config: u32) => kernel(function).map(drop);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<i32>, function: Handle, threads: i32, shared: usize
    ) => blocks.set(kernel(function)?.resident_blocks(threads, shared)?);
    cuOccupancyAvailableDynamicSMemPerBlock(
        shared: Out<usize>, function: Handle, blocks: i32, threads: i32
    ) => shared.set(kernel(function)?.spare_shared(blocks, threads)?);
    cuOccupancyMaxPotentialBlockSize(
        blocks: Out<i32>, threads: Out<i32>, function: Handle, shared_for: SharedSize,
        shared: usize, limit: i32
    ) => {
        let shared = |threads| shared_for.map_or(shared, |ask| ask(threads));
        set_both(blocks, threads, kernel(function)?.best_shape(limit, shared)?)
    };

    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, shared: u32, stream: Handle, arguments: Pointers, extra: Pointers
    ) => {
        let shape = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared);
        launches::launch(function, shape, stream, arguments, extra)
    };
    cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, shared: u32, stream: Handle, arguments: Pointers
    );

    cuTexObjectCreate(
        texture: Out<u64>, resource: *const CUDA_RESOURCE_DESC,
        sampling: *const CUDA_TEXTURE_DESC, view: *const c_void
    ) => {
        let (resource, flags) = (read(resource)?, read(sampling)?.flags);
        texture.set(with(|m| m.create_texture(resource, flags))?)
    };
    cuTexObjectDestroy(texture: u64) => modules::destroy_texture(texture);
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

    cuProfilerStart() => Ok(());
    cuProfilerStop() => Ok(());
}
