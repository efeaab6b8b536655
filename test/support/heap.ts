/** Node's arguments for a service whose heap is to be measured. */
export const COLLECT_ON_SIGNAL = [
  "--expose-gc",
  "--import",
  'data:text/javascript,let n=0;process.on("SIGUSR2",()=>{gc();process.stderr.write("collected "+ ++n+".")})',
];

/** The service's heap after a garbage collection. */
export async function heapBytes(service) {
  const earlier = service.child.stderr.match(/collected/g)?.length ?? 0;
  service.child.signal("SIGUSR2");
  await service.child.printed(new RegExp(`collected ${earlier + 1}\\.`));
  return service.metric("nodejs_heap_size_used_bytes");
}
