import java.util.HashMap;
import java.util.stream.IntStream;

/** Threads that allocate and reach safepoints. It prints "fine" if their sums are right. */
public class Sums {
    static long sum(int round) {
        var numbers = new HashMap<Integer, Long>();
        for (int n = 1; n <= 10000; n++) {
            numbers.put(n + round, (long) n);
        }
        return numbers.values().stream().mapToLong(n -> n).sum();
    }

    public static void main(String[] arguments) {
        if (IntStream.range(0, 1000).parallel().mapToLong(Sums::sum).sum() == 1000L * 50005000) {
            System.out.println("fine");
        }
    }
}
