//! Graphs and stream capture.

use std::ffi::{c_char, c_void};

use crate::api::arguments::{Handle, HostFunction, Out, c_string, list, read, set_list};
use crate::api::images::structs::Volume;
use crate::calls::actions::{self, HostCall, Memset};
use crate::calls::executables;
use crate::calls::launches::{KernelCall, prepare};
use crate::error::Outcome;
use crate::os::process;
use crate::state::capture::Mode;
use crate::state::graph::{Action, LaunchAttributes, NodeKind};
use crate::state::with;

/// Adds a node after the `count` nodes at `after`.
pub(crate) unsafe fn add(
    node: Out<Handle>,
    (graph, after, count): (Handle, *const Handle, usize),
    action: Action,
) -> Outcome {
    // SAFETY: the caller vouches for both pointers.
    unsafe {
        let after = list(after, count)?;
        node.set(with(|state| state.add_node(graph, after, action))?)
    }
}

unsafe fn describe<T: Copy + 'static>(node: Handle, kind: NodeKind, to: Out<T>) -> Outcome {
    // SAFETY: the caller vouches for the pointer.
    unsafe { to.set(with(|state| state.node_description(node, kind))?) }
}

pub(crate) fn attributes_of(node: Handle) -> Outcome<LaunchAttributes> {
    with(|state| Ok(state.graphs.node(node)?.action.attributes))
}

pub(crate) fn attributes_of_step(executable: Handle, node: Handle) -> Outcome<LaunchAttributes> {
    with(|state| Ok(state.step_of(executable, node)?.action.attributes))
}

pub(crate) fn change(node: Handle, action: Action) -> Outcome {
    with(|state| state.set_node_action(node, action))
}

pub(crate) fn change_step(executable: Handle, node: Handle, action: Action) -> Outcome {
    with(|state| state.set_step_action(executable, node, action))
}

unsafe fn set_edges(
    graph: Handle,
    [from, to]: [*const Handle; 2],
    count: usize,
    wanted: bool,
) -> Outcome {
    // SAFETY: the caller gives two arrays of that length.
    let (from, to) = unsafe { (list(from, count)?, list(to, count)?) };
    with(|state| state.set_edges(graph, &from, &to, wanted))
}

table! {
    $ graph_calls:
    cuStreamBeginCapture_v2(stream: Handle, mode: u32) => with(|s| s.begin_capture(stream, mode, None));
    cuStreamEndCapture(stream: Handle, graph: Out<Handle>) => {
        let ended = with(|s| s.end_capture(stream));
        graph.offer(*ended.as_ref().unwrap_or(&0));
        ended.map(drop)
    };
    cuStreamIsCapturing(stream: Handle, status: Out<u32>)
        => status.set(with(|s| s.capture_info(stream))?.status);
    cuStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<u64>) => {
        let info = with(|s| s.capture_info(stream))?;
        id.offer(info.id);
        status.set(info.status)
    };
    cuStreamGetCaptureInfo_v2(
        stream: Handle, status: Out<u32>, id: Out<u64>, graph: Out<Handle>, after: Out<usize>,
        count: Out<usize>
    ) => {
        let info = with(|s| s.capture_info(stream))?;
        id.offer(info.id);
        graph.offer(info.graph);
        after.offer(info.dependencies.0);
        count.offer(info.dependencies.1);
        status.set(info.status)
    };
    cuStreamUpdateCaptureDependencies(stream: Handle, nodes: *const Handle, count: usize, flags: u32) => {
        let nodes = list(nodes, count)?;
        with(|s| s.add_dependencies(stream, &nodes, flags == 1))
    };
    cuThreadExchangeStreamCaptureMode(mode: *mut u32) => {
        let new = Mode::new(read(mode)?)?;
        mode.write(with(|s| std::mem::replace(&mut s.own_thread().capture_mode, new)) as u32);
        Ok(())
    };

    cuGraphCreate(graph: Out<Handle>, flags: u32) => graph.set(with(|s| s.create_graph(flags))?);
    cuGraphClone(clone: Out<Handle>, graph: Handle) => clone.set(with(|s| s.clone_graph(graph, 0))?);
    cuGraphDestroy(graph: Handle) => executables::destroy_graph(graph);
    cuGraphDestroyNode(node: Handle) => with(|s| s.destroy_node(node));
    cuGraphAddDependencies(graph: Handle, from: *const Handle, to: *const Handle, count: usize)
        => set_edges(graph, [from, to], count, true);
    cuGraphRemoveDependencies(graph: Handle, from: *const Handle, to: *const Handle, count: usize)
        => set_edges(graph, [from, to], count, false);

    cuGraphAddKernelNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, call: *const KernelCall
    ) => add(node, (graph, after, count), prepare(read(call)?, LaunchAttributes::default(), 0)?);
    cuGraphAddMemcpyNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, shape: *const Volume,
        context: Handle
    ) => add(node, (graph, after, count), actions::volume_copy(read(shape)?)?);
    cuGraphAddMemsetNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, shape: *const Memset,
        context: Handle
    ) => add(node, (graph, after, count), actions::memset(read(shape)?)?);
    cuGraphAddHostNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, call: *const HostCall
    ) => add(node, (graph, after, count), actions::host_call(read(call)?)?);
    cuGraphAddChildGraphNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, child: Handle
    ) => add(node, (graph, after, count), with(|s| s.child_action(child))?);
    cuGraphAddEmptyNode(node: Out<Handle>, graph: Handle, after: *const Handle, count: usize)
        => add(node, (graph, after, count), Action::idle(NodeKind::Empty, ()));
    cuGraphAddEventRecordNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, event: Handle
    ) => add(node, (graph, after, count), actions::record_event(event)?);
    cuGraphAddEventWaitNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, event: Handle
    ) => add(node, (graph, after, count), actions::wait_event(event)?);
    cuGraphAddMemAllocNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, request: *mut Allocation
    ) => add(node, (graph, after, count), allocation(request)?);
    cuGraphAddMemFreeNode(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, address: u64
    ) => add(node, (graph, after, count), with(|s| s.free_action(address))?);

    cuGraphGetNodes(graph: Handle, nodes: *mut Handle, count: *mut usize)
        => set_list(nodes, count, &with(|s| s.graph_nodes(graph, false))?);
    cuGraphGetRootNodes(graph: Handle, nodes: *mut Handle, count: *mut usize)
        => set_list(nodes, count, &with(|s| s.graph_nodes(graph, true))?);
    cuGraphGetEdges(graph: Handle, from: *mut Handle, to: *mut Handle, count: *mut usize) => {
        let edges = with(|s| s.graphs.graph(graph).map(|graph| graph.edges().unzip()));
        let (earlier, later): (Vec<Handle>, Vec<Handle>) = edges?;
        set_list(from, &mut read(count)?, &earlier)?;
        set_list(to, count, &later)
    };
    cuGraphNodeGetDependencies(node: Handle, nodes: *mut Handle, count: *mut usize)
        => set_list(nodes, count, &with(|s| s.graphs.node(node).map(|one| one.after.clone()))?);
    cuGraphNodeGetDependentNodes(node: Handle, nodes: *mut Handle, count: *mut usize)
        => set_list(nodes, count, &with(|s| s.dependents(node))?);
    cuGraphNodeGetType(node: Handle, kind: Out<u32>)
        => kind.set(with(|s| s.graphs.node(node).map(|one| one.action.kind))? as u32);
    cuGraphNodeFindInClone(node: Out<Handle>, original: Handle, clone: Handle)
        => node.set(with(|s| s.find_in_clone(original, clone))?);
    cuGraphDebugDotPrint(graph: Handle, path: *const c_char, flags: u32)
        => process::write_file(c_string(path)?, &with(|s| s.graph_as_dot(graph))?);

    cuGraphKernelNodeGetParams(node: Handle, call: Out<KernelCall>)
        => describe(node, NodeKind::Kernel, call);
    cuGraphMemcpyNodeGetParams(node: Handle, shape: Out<Volume>)
        => describe(node, NodeKind::Copy, shape);
    cuGraphMemsetNodeGetParams(node: Handle, shape: Out<Memset>)
        => describe(node, NodeKind::Memset, shape);
    cuGraphHostNodeGetParams(node: Handle, call: Out<HostCall>)
        => describe(node, NodeKind::Host, call);
    cuGraphChildGraphNodeGetGraph(node: Handle, graph: Out<Handle>)
        => describe(node, NodeKind::Child, graph);
    cuGraphEventRecordNodeGetEvent(node: Handle, event: Out<Handle>)
        => describe(node, NodeKind::RecordEvent, event);
    cuGraphEventWaitNodeGetEvent(node: Handle, event: Out<Handle>)
        => describe(node, NodeKind::WaitEvent, event);
    cuGraphMemFreeNodeGetParams(node: Handle, address: Out<u64>)
        => describe(node, NodeKind::Free, address);

    cuGraphKernelNodeSetParams(node: Handle, call: *const KernelCall)
        => change(node, prepare(read(call)?, attributes_of(node)?, 0)?);
    cuGraphMemcpyNodeSetParams(node: Handle, shape: *const Volume)
        => change(node, actions::volume_copy(read(shape)?)?);
    cuGraphMemsetNodeSetParams(node: Handle, shape: *const Memset)
        => change(node, actions::memset(read(shape)?)?);
    cuGraphHostNodeSetParams(node: Handle, call: *const HostCall)
        => change(node, actions::host_call(read(call)?)?);
    cuGraphEventRecordNodeSetEvent(node: Handle, event: Handle)
        => change(node, actions::record_event(event)?);
    cuGraphEventWaitNodeSetEvent(node: Handle, event: Handle)
        => change(node, actions::wait_event(event)?);

    cuGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64)
        => executable.set(with(|s| s.instantiate(graph, flags))?);
    cuGraphInstantiate_v2(
        executable: Out<Handle>, graph: Handle, at_fault: Out<Handle>, log: *mut c_char, bytes: usize
    ) => cuGraphInstantiateWithFlags(executable, graph, 0);
    cuGraphUpload(executable: Handle, stream: Handle)
        => with(|s| s.stream(stream).and_then(|_| s.graphs.executable(executable).map(drop)));
    cuGraphLaunch(executable: Handle, stream: Handle) => executables::launch(executable, stream);
    cuGraphExecDestroy(executable: Handle) => executables::destroy_executable(executable);
    cuGraphExecUpdate(executable: Handle, graph: Handle, at_fault: Out<Handle>, result: Out<u32>) => {
        let (update, node) = with(|s| s.update_executable(executable, graph))?;
        at_fault.offer(node);
        result.set(update as u32).and(update.outcome())
    };
    cuGraphExecKernelNodeSetParams(executable: Handle, node: Handle, call: *const KernelCall)
        => change_step(executable, node, prepare(read(call)?, attributes_of_step(executable, node)?, 0)?);
    cuGraphExecMemcpyNodeSetParams(executable: Handle, node: Handle, shape: *const Volume, context: Handle)
        => change_step(executable, node, actions::volume_copy(read(shape)?)?);
    cuGraphExecMemsetNodeSetParams(executable: Handle, node: Handle, shape: *const Memset, context: Handle)
        => change_step(executable, node, actions::memset(read(shape)?)?);
    cuGraphExecHostNodeSetParams(executable: Handle, node: Handle, call: *const HostCall)
        => change_step(executable, node, actions::host_call(read(call)?)?);
    cuGraphExecEventRecordNodeSetEvent(executable: Handle, node: Handle, event: Handle)
        => change_step(executable, node, actions::record_event(event)?);
    cuGraphExecEventWaitNodeSetEvent(executable: Handle, node: Handle, event: Handle)
        => change_step(executable, node, actions::wait_event(event)?);

    cuUserObjectCreate(object: Out<Handle>, data: *mut c_void, function: HostFunction, count: u32, flags: u32) => {
        let destructor = HostCall { function, data: data.expose_provenance() };
        object.set(with(|s| s.create_object(destructor, count, flags))?)
    };
    cuUserObjectRetain(object: Handle, count: u32) => with(|s| s.count_references(None, object, count.into()));
    cuUserObjectRelease(object: Handle, count: u32)
        => with(|s| s.count_references(None, object, -i64::from(count)));
    cuGraphRetainUserObject(graph: Handle, object: Handle, count: u32, flags: u32) => {
        with(|s| s.retain_in_graph(graph, object, count, flags))
    };
    cuGraphReleaseUserObject(graph: Handle, object: Handle, count: u32)
        => with(|s| s.count_references(Some(graph), object, -i64::from(count)));
    cuDeviceGraphMemTrim(device: i32) => with(|s| s.device(device).map(drop));
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Allocation {
    /// The pool's properties and who has access. The memory is the current device's.
    unread: [u64; 13],
    bytes: usize,
    address: u64,
}

/// Allocates for a node, and gives the address in the request.
pub(crate) unsafe fn allocation(request: *mut Allocation) -> Outcome<Action> {
    // SAFETY: the caller vouches for the pointer, which `read` has found not to be null.
    unsafe {
        let bytes = read(request)?.bytes;
        let (address, action) =
            with(|s| s.current().and_then(|id| s.allocation_action(id, bytes)))?;
        (*request).address = address;
        Ok(action)
    }
}
