import java.io.File;
import java.util.Arrays;
import java.util.Comparator;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.SnapshotFormatter;
import org.apache.zookeeper.server.persistence.FileTxnLog;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.server.persistence.TxnLog;
import org.apache.zookeeper.server.persistence.TxnLogToolkit;
import org.apache.zookeeper.server.persistence.Util;

/** Runs one piece of ZooKeeper's own code on a data directory: Peer JOB DIR [ARGUMENT]. */
public class Peer {
    public static void main(String[] args) throws Exception {
        File dir = new File(args[1]), files = new File(dir, "version-2");
        switch (args[0]) {
            case "read":
                try (TxnLog.TxnIterator it = new FileTxnLog(files).read(0)) {
                    long count = 0;
                    for (boolean more = it.getHeader() != null; more; more = it.next()) {
                        count++;
                    }
                    System.out.println(count);
                }
                break;
            case "copy":
                File out = new File(args[2]);
                out.mkdirs();
                try (TxnLog.TxnIterator it = new FileTxnLog(files).read(0); FileTxnLog log = new FileTxnLog(out)) {
                    long count = 0;
                    for (boolean more = it.getHeader() != null; more; more = it.next()) {
                        log.append(it.getHeader(), it.getTxn(), it.getDigest());
                        if (++count % 1000 == 0) {
                            log.commit();
                        }
                    }
                    log.commit();
                }
                break;
            case "toolkit":
            case "restamp":
                boolean fix = args[0].equals("restamp");
                for (File log : sorted(files, "log")) {
                    try (TxnLogToolkit toolkit = new TxnLogToolkit(fix, false, log.getPath(), true)) {
                        toolkit.dump(null);
                    }
                }
                break;
            case "last":
                System.out.println(new FileTxnLog(files).getLastLoggedZxid());
                break;
            case "truncate":
                new FileTxnSnapLog(dir, dir).truncateLog(Long.decode(args[2]));
                break;
            case "formatter":
                SnapshotFormatter.main(new String[] {"-d", sorted(files, "snapshot")[0].getPath()});
                break;
            case "restore":
            case "save":
                DataTree tree = new DataTree();
                ConcurrentHashMap<Long, Integer> sessions = new ConcurrentHashMap<>();
                System.out.println(new FileTxnSnapLog(dir, dir).restore(tree, sessions, (header, body, digest) -> { }));
                if (args[0].equals("save")) {
                    new FileTxnSnapLog(new File(args[2]), new File(args[2])).save(tree, sessions, true);
                }
                break;
            default:
                throw new IllegalArgumentException(args[0]);
        }
        System.exit(0);
    }

    private static File[] sorted(File folder, String kind) {
        File[] found = folder.listFiles((unused, name) -> name.startsWith(kind + "."));
        Arrays.sort(found, Comparator.comparingLong(file -> Util.getZxidFromName(file.getName(), kind)));
        return found;
    }
}
