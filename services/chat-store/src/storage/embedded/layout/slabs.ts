const SLAB_BYTES = 64 * 1024;

/**
 * Gives buffers that are cut from larger ones, since each allocation costs microseconds. A slab is freed with the last
 * of its buffers, so use one allocator for buffers that are dropped at about the same time.
 */
export function slabs(): (bytes: number) => Buffer {
  let slab = new ArrayBuffer(0);
  let used = SLAB_BYTES;
  return (bytes) => {
    if (bytes > SLAB_BYTES / 4) return Buffer.allocUnsafeSlow(bytes);
    if (used + bytes > SLAB_BYTES) [slab, used] = [Buffer.allocUnsafeSlow(SLAB_BYTES).buffer, 0];
    used += bytes;
    return Buffer.from(slab, used - bytes, bytes);
  };
}
