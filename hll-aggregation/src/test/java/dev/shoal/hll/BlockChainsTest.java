package dev.shoal.hll;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BlockChainsTest {
    @Test
    void interleavedChainsOfAnySizeComeBackWhole() {
        SplittableRandom random = new SplittableRandom(3);
        long[] chains = new long[7];
        Arrays.fill(chains, BlockChains.EMPTY);
        List<Deque<ByteBuffer>> expected = Stream.<Deque<ByteBuffer>>generate(ArrayDeque::new)
                .limit(chains.length)
                .toList();
        try (BlockChains file = new BlockChains(new HeapSpace())) {
            for (int i = 0; i < 3000; i++) {
                byte[] block = new byte[i == 1500 ? 5 << 20 : random.nextInt(1 << random.nextInt(17))];
                random.nextBytes(block);
                int chain = random.nextInt(chains.length);
                chains[chain] = file.append(chains[chain], ByteBuffer.wrap(block));
                expected.get(chain).push(ByteBuffer.wrap(block));
            }
            for (int chain = 0; chain < chains.length; chain++) {
                Deque<ByteBuffer> blocks = expected.get(chain);
                file.read(chains[chain], block -> assertThat(block).isEqualTo(blocks.pop()));
                assertThat(blocks).isEmpty();
            }
        }
    }
}
