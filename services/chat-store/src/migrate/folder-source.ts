import { hash } from "node:crypto";
import { constants, realpathSync } from "node:fs";
import { copyFile, mkdir, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { StartupError } from "@postroom/shared/startup-error";
import { causeOf } from "@postroom/shared/system-error";
import { lockFolder } from "@postroom/store/folder-lock";
import { stampOf } from "@postroom/store/format";
import { stampIn } from "@postroom/store/store-folder";
import { CHAT_FORMAT } from "../storage/format.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { StorageSource } from "./storage-source.js";

const DATA_FILES = /^(store\.mdb|journal-\d+|flushed|lost-writes)$/;

/** An embedded store as a source. Its folder is locked until it is closed, so there is no need to watch it. */
export class FolderSource extends StorageSource {
  readonly #cleanUp: (() => Promise<void>) | undefined;

  /**
   * Undefined if the folder holds no store. Opening upgrades a folder, after which its release would refuse it, so
   * an older one is read from a copy.
   */
  static async open(
    root: string,
    openAt: (root: string) => Promise<ChatStorage>,
  ): Promise<FolderSource | undefined> {
    const stamp = await stampIn(root, CHAT_FORMAT);
    if (stamp === undefined) return undefined;
    if (stamp === stampOf(CHAT_FORMAT)) return new FolderSource(await openAt(root));

    const unlock = await lockFolder(root);
    // Each run for this folder uses the same name, and so removes what a killed one has left.
    const copy = join(tmpdir(), `postroom-migrate-${hash("sha256", realpathSync(root)).slice(0, 16)}`);
    const cleanUp = (): Promise<void> => rm(copy, { recursive: true, force: true }).finally(unlock);
    try {
      await copyData(root, copy);
      return new FolderSource(await openAt(copy), cleanUp);
    } catch (error) {
      await cleanUp();
      throw error;
    }
  }

  private constructor(storage: ChatStorage, cleanUp?: () => Promise<void>) {
    super(storage, 0);
    this.#cleanUp = cleanUp;
  }

  losses(room: RoomView): Promise<string[]> {
    return this.storage.hiddenProblems(room);
  }

  override close(): Promise<void> {
    return super.close().finally(this.#cleanUp);
  }
}

async function copyData(root: string, copy: string): Promise<void> {
  try {
    await rm(copy, { recursive: true, force: true });
    await mkdir(copy, { mode: 0o700 });
    for (const name of (await readdir(root)).filter((found) => DATA_FILES.test(found)))
      await copyFile(join(root, name), join(copy, name), constants.COPYFILE_FICLONE);
  } catch (error) {
    throw new StartupError(
      `cannot make a working copy in ${copy}: ${causeOf(error)}; TMPDIR names another place`,
    );
  }
}
