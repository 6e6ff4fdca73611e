package dev.shoal.router.executor.copy;

import dev.shoal.router.backend.CopyInStream;
import dev.shoal.router.backend.Response;
import java.util.function.LongFunction;

/** Forwards the client's COPY data to one server, unparsed. */
public final class PassThroughCopyIn implements CopyOperation.In {
    private final CopyInStream stream;
    private final Response.CopyFormat format;
    private final LongFunction<String> completion;
    private boolean hasEnded;

    /** @param completion takes the row count once the server has all data, and returns the command tag */
    public PassThroughCopyIn(CopyInStream stream, LongFunction<String> completion) {
        this.stream = stream;
        this.format = stream.awaitStart();
        this.completion = completion;
    }

    @Override
    public boolean binary() {
        return format.binary();
    }

    @Override
    public int columns() {
        return format.columns();
    }

    @Override
    public void data(byte[] bytes, int offset, int length) {
        stream.write(bytes, offset, length);
    }

    @Override
    public String done() {
        long rowCount = stream.finish();
        hasEnded = true;
        return completion.apply(rowCount);
    }

    @Override
    public void fail() {
        if (!hasEnded) {
            stream.abort();
        }
    }
}
