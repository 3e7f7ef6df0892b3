// User objects: a graph keeps one alive, and its destructor runs on another thread some time after.

#include <stdatomic.h>
#include <unistd.h>

#include "client.h"

static void count_end(void *ends) { ++*(atomic_int *)ends; }

// The count once it is above 0, or after this many milliseconds.
static int within(int milliseconds, atomic_int *ends) {
    while (*ends == 0 && milliseconds--) usleep(1000);
    return *ends;
}

void user_objects(void) {
    static atomic_int alone, held, moved;
    const unsigned flags = CU_USER_OBJECT_NO_DESTRUCTOR_SYNC;
    CUuserObject object;
    CUgraph graph, clone;
    CUgraphNode node;
    CUgraphExec executable;
    SHOW(cuUserObjectCreate(&object, &alone, count_end, 0, flags));
    SHOW(cuUserObjectCreate(&object, &alone, count_end, 1, 0));
    SHOW(cuUserObjectCreate(&object, &alone, NULL, 1, flags));
    SHOW(cuUserObjectCreate(&object, &alone, count_end, 2, flags));
    SHOW(cuUserObjectRetain(object, 0));
    SHOW(cuUserObjectRelease(object, 1));
    VALUE(within(100, &alone));
    SHOW(cuUserObjectRelease(object, 1));
    VALUE(within(5000, &alone));

    MUST(cuGraphCreate(&graph, 0));
    MUST(cuGraphAddEmptyNode(&node, graph, NULL, 0));
    MUST(cuUserObjectCreate(&object, &held, count_end, 1, flags));
    SHOW(cuGraphRetainUserObject(graph, object, 1, 2));
    SHOW(cuGraphRetainUserObject(graph, object, 2, 0));
    SHOW(cuUserObjectRelease(object, 1));
    SHOW(cuGraphReleaseUserObject(graph, object, 1));
    MUST(cuGraphClone(&clone, graph));
    MUST(cuGraphDestroy(graph));
    VALUE(within(100, &held));
    MUST(cuGraphInstantiate(&executable, clone, 0));
    MUST(cuGraphDestroy(clone));
    VALUE(within(100, &held));
    MUST(cuGraphExecDestroy(executable));
    VALUE(within(5000, &held));

    MUST(cuGraphCreate(&graph, 0));
    MUST(cuUserObjectCreate(&object, &moved, count_end, 1, flags));
    SHOW(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    VALUE(within(100, &moved));
    MUST(cuGraphDestroy(graph));
    VALUE(within(5000, &moved));
}
