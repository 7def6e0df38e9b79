/** Keeps every page current: it reads the event feed, and notices when the server goes and comes back. */

import { Group, Text } from "@mantine/core";
import { IconPlugConnectedX } from "@tabler/icons-react";
import { useEffect } from "react";

import { ALL, ApiError, http, queries } from "../api";
import { useLostSince } from "../api/connection";
import { formatClock } from "../ui/format";
import classes from "./Shell.module.css";

// Short polls rather than a held request: a browser allows all its tabs only six connections to one server.
const EVERY_MS = 2000;
const PATIENCE_MS = 10_000;
const CHANGED_BY_EVENTS = /^\/(alarms|findings|fleet|maintenance|models|proposals|robots\/\{name\}\/health)/;

export function useNews() {
  useEffect(() => {
    let cursor = "now";
    let missed = false;
    let stopped = false;
    const poll = async () => {
      if (stopped) return;
      try {
        const signal = AbortSignal.timeout(PATIENCE_MS);
        const feed = (await http.GET("/events", { params: { query: { cursor, ...ALL } }, signal })).data!;
        cursor = feed.next;
        const stale = (path: unknown) => missed || (feed.items.length > 0 && CHANGED_BY_EVENTS.test(String(path)));
        void queries.invalidateQueries({ predicate: ({ queryKey }) => stale(queryKey[1]) }, { cancelRefetch: missed });
        missed = false;
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        [cursor, missed] = ["now", true];
      } finally {
        setTimeout(() => void poll(), EVERY_MS);
      }
    };
    void poll();
    return () => {
      stopped = true;
    };
  }, []);
}

export function LostConnection() {
  const since = useLostSince();
  if (since === null) return null;
  return (
    <Group role="alert" className={classes.lost} justify="center" gap="xs" wrap="nowrap">
      <IconPlugConnectedX size={20} />
      <Text>
        <b>No connection to the server since {formatClock(since)}.</b> What you see is out of date. Trying again…
      </Text>
    </Group>
  );
}
