package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import java.util.Map;

/** Receives the messages that a server sends without a request. */
public interface AsyncMessageListener {
    AsyncMessageListener NOBODY = new AsyncMessageListener() {};

    default void notice(Node node, Map<Character, String> fields) {}

    /** The size of the responses up to a ReadyForQuery. */
    default void countReceivedBytes(long byteCount) {}

    /** The body of a NotificationResponse, valid only during the call. */
    default void notification(byte[] bytes, int offset, int length) {}
}
