import type { BadgeSchema } from "@postroom/contracts/chat";
import type { Encodable } from "@postroom/contracts/codec";
import { limitReached } from "@postroom/shared/refusal";
import { MemberCounter } from "../badges/member-counter.js";
import { checkName } from "../rules/checks.js";
import type { ChatHandlers, Context } from "./context.js";

const MEMBERS_PER_TURN = 64;

type Badge = Encodable<typeof BadgeSchema>;

export function badgeHandlers({ conf, storage, hub }: Context): ChatHandlers<"getBadges"> {
  return {
    getBadges: {
      access: { level: "look", scope: "handler" },
      async handle({ members }, call) {
        const { badge_members_max: limit } = conf;
        if (members.length > limit)
          throw limitReached("badge_members_max", limit, `there are ${members.length} members`);
        for (const member of members) checkName("members", member);

        await storage.changes.catchUp();
        const { era } = hub;
        const counter = new MemberCounter(storage, era.badges, conf.badge_max, call);
        const badgeOf = async (member: string): Promise<Badge> => {
          let [sum, rooms] = [0, 0];
          for (const [room, count] of await counter.counts(member)) {
            if (!call.grant.covers(room)) continue;
            sum += count;
            rooms++;
          }
          return { member, badge: sum, rooms };
        };
        const badges: Badge[] = [];
        while (badges.length < members.length) {
          if (badges.length > 0) await call.turn("bulk");
          const step = members.slice(badges.length, badges.length + MEMBERS_PER_TURN);
          badges.push(...(await Promise.all(step.map(badgeOf))));
        }
        era.requireCurrent();
        return { badges };
      },
    },
  };
}
