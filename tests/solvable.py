"""Six small models that `solve` can judge, each with a hand-written policy."""

import mcrelay


class Downlink(mcrelay.Model):
    """Users with unequal on/off channels share a transmitter. A full queue loses arrivals."""

    users: int = 3
    buffer: int = 4
    arrival: float = 0.22
    worst_on: float = 0.35
    best_on: float = 0.85

    backlog = mcrelay.state(int, "users")
    on = mcrelay.drawn(bool, "users")

    cost = "lost"

    @property
    def actions(self):
        return self.users + 1  # the last one idles

    @property
    def on_chances(self):
        step = (self.best_on - self.worst_on) / max(self.users - 1, 1)
        return [self.worst_on + step * k for k in range(self.users)]

    def draw(self):
        for k in range(self.users):
            if self.chance(self.arrival):
                if self.backlog[k] < self.buffer:
                    self.backlog[k] += 1
                else:
                    self.count("lost")
            self.on[k] = self.chance(self.on_chances[k])

    def allows(self, action):
        return action == self.users or (self.on[action] and self.backlog[action] > 0)

    def play(self, action):
        if action < self.users:
            self.backlog[action] -= 1
            self.count("delivered")
        self.count("held", sum(self.backlog))


def longest_queue(net):
    ready = [k for k in range(net.users) if net.allows(k)]
    return max(ready, key=lambda k: net.backlog[k], default=net.users)


class Battery(mcrelay.Model):
    """A sensor lives on harvested energy. A packet takes 1, 2 or 4 units, by the channel."""

    capacity: int = 8
    buffer: int = 4
    arrival: float = 0.3
    harvest: float = 0.25

    charge = mcrelay.state(int)
    backlog = mcrelay.state(int)
    price = mcrelay.drawn(int)

    actions = 2  # wait, send
    cost = "lost"

    def draw(self):
        if self.chance(self.harvest):
            self.charge = min(self.charge + 2, self.capacity)
        if self.chance(self.arrival):
            if self.backlog < self.buffer:
                self.backlog += 1
            else:
                self.count("lost")
        self.price = (1, 2, 4)[self.choice((0.35, 0.35, 0.3))]

    def allows(self, action):
        return action == 0 or (self.backlog > 0 and self.charge >= self.price)

    def play(self, action):
        if action == 1:
            self.backlog -= 1
            self.charge -= self.price
            self.record("energy", self.price)


def send_at_once(net):
    return 1 if net.allows(1) else 0


class Freshness(mcrelay.Model):
    """Age of information: one sensor is polled a slot, and an age at the limit is stale."""

    limit: int = 8
    success: tuple[float, ...] = (0.9, 0.7, 0.5)

    age = mcrelay.state(int, "sensors")

    cost = "stale"

    @property
    def sensors(self):
        return len(self.success)

    @property
    def actions(self):
        return self.sensors

    def play(self, action):
        for k in range(self.sensors):
            self.age[k] = min(self.age[k] + 1, self.limit)
        if self.chance(self.success[action]):
            self.age[action] = 0
        for k in range(self.sensors):
            self.count("stale", self.age[k] == self.limit)
        self.count("mean_age", sum(self.age) / self.sensors)


def oldest_sensor(net):
    return max(range(net.sensors), key=lambda k: net.age[k])


class Deadlines(mcrelay.Model):
    """Two users' packets expire. The link to the second is worse, and a failed packet stays."""

    deadline: int = 4
    arrival: float = 0.25
    success: tuple[float, ...] = (0.95, 0.6)

    waiting = mcrelay.queue("deadline", 2, age=int)

    actions = 3  # the last one idles
    cost = "expired"

    def draw(self):
        for k in range(2):
            if self.chance(self.arrival):
                self.waiting[k].push(age=0)

    def allows(self, action):
        return action == 2 or len(self.waiting[action]) > 0

    def play(self, action):
        if action < 2 and self.chance(self.success[action]):
            self.record("delay", self.waiting[action].pop().age)
        for k in range(2):
            packets = self.waiting[k]
            for place in range(len(packets)):
                packets[place].age += 1
            if packets and packets[0].age == self.deadline:
                packets.pop()
                self.count("expired")


def earliest_deadline(net):
    ready = [k for k in range(2) if net.allows(k)]
    return max(ready, key=lambda k: net.waiting[k][0].age, default=2)


class TwoHops(mcrelay.Model):
    """A source, a half-duplex relay and a sink. Each hop carries 0, 1 or 2 packets a slot."""

    buffer: int = 5
    arrival: float = 0.55
    first_hop: tuple[float, ...] = (0.3, 0.4, 0.3)
    second_hop: tuple[float, ...] = (0.4, 0.2, 0.4)

    at_source = mcrelay.state(int)
    at_relay = mcrelay.state(int)
    rate = mcrelay.drawn(int, 2)

    actions = 3  # the first hop, the second, neither
    cost = "lost"

    def draw(self):
        if self.chance(self.arrival):
            if self.at_source < self.buffer:
                self.at_source += 1
            else:
                self.count("lost")
        self.rate[0] = self.choice(self.first_hop)
        self.rate[1] = self.choice(self.second_hop)

    def movable(self, hop):
        if hop == 0:
            return min(self.rate[0], self.at_source, self.buffer - self.at_relay)
        return min(self.rate[1], self.at_relay)

    def allows(self, action):
        return action == 2 or self.movable(action) > 0

    def play(self, action):
        if action == 0:
            moved = self.movable(0)
            self.at_source -= moved
            self.at_relay += moved
        elif action == 1:
            moved = self.movable(1)
            self.at_relay -= moved
            self.count("delivered", moved)


def drain_first(net):
    return 1 if net.allows(1) else 0 if net.allows(0) else 2


class Retransmission(mcrelay.Model):
    """A Markov channel, known as it was in the last slot. A packet is dropped after its tries."""

    buffer: int = 6
    tries: int = 2
    arrival: float = 0.35
    fades: float = 0.1
    recovers: float = 0.3

    is_bad = mcrelay.state(bool)
    backlog = mcrelay.state(int)
    failures = mcrelay.state(int)

    actions = 3  # wait, send one packet, send two at a higher rate
    cost = "lost"

    def draw(self):
        if self.chance(self.arrival):
            if self.backlog < self.buffer:
                self.backlog += 1
            else:
                self.count("lost")

    def allows(self, action):
        return action <= self.backlog

    def play(self, action):
        self.is_bad = not self.chance(self.recovers) if self.is_bad else self.chance(self.fades)
        if action == 0:
            return
        success = ((0.98, 0.75), (0.2, 0.02))[self.is_bad][action - 1]
        if self.chance(success):
            self.backlog -= action
            self.failures = 0
            self.count("delivered", action)
        elif self.failures + 1 < self.tries:
            self.failures += 1
        else:
            self.backlog -= 1
            self.failures = 0
            self.count("lost")


def keep_sending(net):
    return min(net.backlog, 1)


SOLVABLE = {
    Downlink: longest_queue,
    Battery: send_at_once,
    Freshness: oldest_sensor,
    Deadlines: earliest_deadline,
    TwoHops: drain_first,
    Retransmission: keep_sending,
}
"""Each model's hand-written policy."""
